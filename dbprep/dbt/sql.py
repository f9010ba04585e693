"""SQL that dbt can render: its text stays text, and only the relations are Jinja."""

from os import urandom

from dbprep.sql.quoting import jinja_text


class Placeholders:
    """Stand-ins for Jinja while a query is composed. No value in a fit can guess them."""

    def __init__(self) -> None:
        self._marks: dict[str, str] = {}

    def of(self, jinja: str) -> str:
        return self._marks.setdefault(jinja, f"dbprep_{urandom(16).hex()}")

    def as_jinja(self, query: str) -> str:
        text = jinja_text(query)
        for jinja, mark in self._marks.items():
            text = text.replace(mark, "{{ " + jinja + " }}")
        return text
