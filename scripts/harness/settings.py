"""Reads the table of settings from its .def files, and rewrites the end of docs/configuration.md from it."""

import json
import re
import textwrap
from dataclasses import dataclass, field

from harness.paths import ROOT

TABLE = ROOT / "src" / "base" / "settings.def"
PAGE = ROOT / "docs" / "configuration.md"
MARKER = "<!-- scripts/document-settings writes the rest of this page from src/base/settings.def. -->\n"

STRING = r'"(?:[^"\\]|\\.)*"'
ROW = re.compile(rf'^([A-Z]+)\(((?:{STRING}|[^")])*)\)', re.MULTILINE)
ARGUMENT = re.compile(rf"(?:{STRING}\s*)+|\w+")
LONGEST_DEFAULT = 30
TYPES = {
    "BOOLEAN": "boolean",
    "INTEGER": "integer",
    "COUNT": "0 or more",
    "POSITIVE": "1 or more",
    "PORT": "port",
    "PORTS": "ports",
    "NUMBER": "decimal",
    "WEIGHT": "decimal",
    "STRING": "string",
    "TEXT": "string",
    "TEXTS": "string or list",
    "NAMES": "list",
    "LIST": "list of maps",
    "MAP": "map",
    "ENVIRONMENT": "map",
    "REGISTRATIONS": "list",
    "ANY": "any",
}


@dataclass
class Setting:
    key: str
    kind: str
    default_json: str  # or "NULL"
    meaning: str = ""

    @property
    def has_default(self) -> bool:
        return self.default_json != "NULL"


@dataclass
class Group:
    support: str  # SECTION for honoured keys, NEEDLESS, UNSUPPORTED or SECURITY
    words: str
    settings: list[Setting] = field(default_factory=list)


def read_table() -> list[Group]:
    text = TABLE.read_text()
    for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
        text += (ROOT / "src" / name).read_text()
    groups: list[Group] = []
    for macro, inside in ROW.findall(text):
        arguments = [_value_of(argument) for argument in ARGUMENT.findall(inside)]
        if macro in ("HONOURED", "KEY"):
            groups[-1].settings.append(Setting(*arguments))
        else:
            groups.append(Group(macro, arguments[0]))
    return groups


def _value_of(argument: str) -> str:
    return "".join(map(json.loads, re.findall(STRING, argument))) if argument[0] == '"' else argument


def _shown_default(setting: Setting) -> str:
    value = json.loads(setting.default_json) if setting.has_default else None
    if value in (None, ""):
        return ""
    text = value if isinstance(value, str) else json.dumps(value)
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "Storm's"


def _table(group: Group) -> str:
    rows = [f"| `{s.key}` | {TYPES[s.kind]} | {_shown_default(s)} | {s.meaning} |\n" for s in group.settings]
    return f"\n### {group.words}\n\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n{''.join(rows)}"


def _item(group: Group) -> str:
    shown = [s for s in group.settings if s.has_default or group.support != "NEEDLESS"]
    keys = [f"`{s.key}`" for s in shown or group.settings]
    text = f"- **{group.words[0].upper()}{group.words[1:]}:** {', '.join(keys)}"
    return textwrap.fill(text, 112, subsequent_indent="  ", break_on_hyphens=False) + "\n"


def fresh_page() -> str:
    groups = read_table()
    parts = [
        ("SECTION", _table, "## Honoured"),
        (
            "SECURITY",
            _item,
            "## Refused\n\nTurning one of these on stops the daemon, or refuses the topology.\n",
        ),
        ("UNSUPPORTED", _item, "## Not supported\n\nChanging one of these logs a warning.\n"),
        (
            "NEEDLESS",
            _item,
            "## Not needed\n\nThese are accepted in silence, as are their kin without a default.\n",
        ),
    ]
    page = PAGE.read_text().partition(MARKER)[0] + MARKER
    for support, render, heading in parts:
        page += f"\n{heading}\n" + "".join(render(group) for group in groups if group.support == support)
    return page


if __name__ == "__main__":
    PAGE.write_text(fresh_page())
