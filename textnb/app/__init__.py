"""The use cases, each a function from plain options to plain records. `cli/` parses and prints."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]
