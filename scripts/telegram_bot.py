"""A spam gate for Telegram groups: pip install python-telegram-bot, and run this with $TELEGRAM_TOKEN set.
Let the bot delete messages. Administrators reply /spam or /ham, or write /ham TEXT for a deleted message."""

import asyncio
import os
import re

from telegram.ext import Application, MessageHandler, filters

from textnb import Gate


def parts(message):
    return message.text or message.caption or "", (message.sender_chat or message.from_user).id


async def moderate(update, context):
    gate, message = context.bot_data["gate"], update.effective_message
    (text, member), group = parts(message), message.chat_id
    command = re.fullmatch(r"/(spam|ham)(?:@\w+)?(\s.+)?", text, re.DOTALL | re.IGNORECASE)
    # An anonymous administrator writes in the group's name.
    if command and member in [group, *(admin.user.id for admin in await message.chat.get_administrators())]:
        label, target = command[1].lower(), message.reply_to_message
        # In a forum, each message replies to its topic unless it replies to another.
        target = target if target and not target.forum_topic_created else None
        text, member = parts(target) if target else (command[2] or "", None)
        await asyncio.to_thread(gate.report, text, label, member, group)
        await (target if target and label == "spam" else message).delete()
    elif (verdict := await asyncio.to_thread(gate.check, text, member, group)).action == "flag":
        await message.reply_text(f"If that is spam, reply /spam to it. {verdict.reason}")
    elif verdict.action == "block":
        print(f"Deleted in {group}: {text!r}. {verdict.reason}", flush=True)
        await message.delete()


if __name__ == "__main__":
    app = Application.builder().token(os.environ["TELEGRAM_TOKEN"]).build()
    app.bot_data["gate"] = Gate.open("gate")
    app.add_handler(MessageHandler(filters.ChatType.GROUPS, moderate))
    app.run_polling()
