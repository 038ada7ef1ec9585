"""The spam gate of chat bots. gate.py has its rules, scoring.py its arithmetic and records.py its memory."""
