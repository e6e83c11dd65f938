"""What Postgres's plan for a query tells of the tables beneath it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from monitor.sources.connection import Transaction
from monitor.sources.sql import literal, reads_clock


@dataclass(frozen=True)
class Plan:
    tx: Transaction
    steps: list[dict[str, Any]]
    text: str

    @property
    def nodes(self) -> set[str]:
        return {step["Node Type"] for step in self.steps}

    @property
    def tables(self) -> list[tuple[str, str]]:
        return sorted({(step["Schema"], step["Relation Name"]) for step in self.steps if "Relation Name" in step})

    @property
    def table_ids(self) -> str:
        """A query for their OIDs. A cast to regclass would need rights on the schemas behind a view."""
        names = ", ".join(f"({literal(schema)}, {literal(name)})" for schema, name in self.tables) or "('', '')"
        return (
            "SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
            f" WHERE (nspname, relname) IN ({names})"
        )

    @property
    def settled(self) -> bool:
        """Whether the result depends on the rows of `tables` alone: not on the clock, another server or hidden SQL."""
        if self.nodes & {"Foreign Scan", "Custom Scan"} or reads_clock(self.text):
            return False
        if any(step.get("Subplans Removed") for step in self.steps):
            return False
        called = ", ".join(map(literal, set(re.findall(r"(\w+)(?:\\\")?\(", self.text))))
        return not called or not self.tx.rows(
            f"SELECT 1 FROM pg_proc WHERE proname IN ({called}) AND (provolatile = 'v'"
            " OR provolatile = 's' AND pronamespace <> 'pg_catalog'::regnamespace) LIMIT 1"
        )


def plan_of(tx: Transaction, query: str) -> Plan:
    [(text,)] = tx.rows(f"EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) {query}")
    return Plan(tx, list(_steps(json.loads(text)[0]["Plan"])), text)


def _steps(step: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield step
    for child in step.get("Plans", []):
        yield from _steps(child)
