"""A spam gate for Telegram groups. Make the bot an administrator that may delete messages.

    pip install python-telegram-bot
    TELEGRAM_TOKEN=... python scripts/telegram_bot.py

An administrator replies /spam or /ham to a message, or writes /ham TEXT for one that was wrongly deleted.
"""

import asyncio
import os

from telegram.ext import Application, CommandHandler, MessageHandler, filters

from textnb import Gate


def sender(message):
    return (message.sender_chat or message.from_user).id


def add_gate(app: Application, gate: Gate) -> None:
    async def check(update, _):
        message = update.effective_message
        text = message.text or message.caption
        verdict = await asyncio.to_thread(gate.check, text, sender(message), message.chat_id)
        if verdict.action == "flag":
            await message.reply_text(f"Is this spam? {verdict.reason}")
        elif verdict.action == "block":
            print(f"Deleted in {message.chat_id}: {text!r}. {verdict.reason}", flush=True)
            await message.delete()

    async def report(update, context):
        command = update.effective_message
        label = "spam" if command.text.lower().startswith("/spam") else "ham"
        admins = [admin.user.id for admin in await command.chat.get_administrators()]
        # An anonymous administrator writes in the group's name.
        if sender(command) not in (*admins, command.chat_id):
            await check(update, context)
        elif (target := command.reply_to_message) and (text := target.text or target.caption):
            await asyncio.to_thread(gate.report, text, label, sender(target), command.chat_id)
            await (target if label == "spam" else command).delete()
        elif context.args:
            await asyncio.to_thread(gate.report, " ".join(context.args), label, group=command.chat_id)

    app.add_handler(CommandHandler(["spam", "ham"], report, filters.ChatType.GROUPS))
    app.add_handler(MessageHandler(filters.ChatType.GROUPS & (filters.TEXT | filters.CAPTION), check))


if __name__ == "__main__":
    app = Application.builder().token(os.environ["TELEGRAM_TOKEN"]).build()
    with Gate.open("gate") as gate:
        add_gate(app, gate)
        app.run_polling()
