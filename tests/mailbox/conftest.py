"""Moving mail is tested through `mail sort`, with the fixtures of its own tests."""

from mail.conftest import _model_bytes, model, new_box, servers  # noqa: F401
