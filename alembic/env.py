"""Runs migrations on the connection that `Store.migrate` hands over, inside its write lock."""

import importlib
import pkgutil

from alembic import context

import monitor.store
from monitor.store.database import VERSION_TABLE
from monitor.store.schema import metadata

for module in pkgutil.iter_modules(monitor.store.__path__):
    importlib.import_module(f"monitor.store.{module.name}")  # each defines its tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    include_name=lambda name, kind, _: kind != "table" or str(name).startswith("scorewatch_"),
)
context.run_migrations()
