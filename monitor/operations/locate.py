"""Which table or file is the reference, which the predictions, and which the actuals."""

import re
from collections import defaultdict
from pathlib import Path

from monitor.errors import InputError
from monitor.sources import postgres
from monitor.sources.source import Source
from monitor.words import listed

_DATA_FILE = re.compile(r"\.(parquet|pq|(csv|tsv)(\.(gz|bz2|zst))?)$", re.IGNORECASE)
# In this order: analysis_targets is actuals, and training_scores a reference.
_NAMES = {
    "reference": r"ref(erence)?(\b|_)|train|valid|baseline",
    "actuals": r"actual|label|target|outcome|truth|cancel",
    "predictions": r"predict|preds|scor|inference|analysis|current|production|live|runs|batch",
}


def origin_of(given: str, folder: Path, has_url: bool) -> dict[str, str]:
    """The keys of a dataset, from a typed query, file or table. Paths are made relative to `folder`."""
    if re.match(r"\s*(select|with)\s", given, re.IGNORECASE):
        return {"query": given}
    path = Path(given).expanduser()
    if has_url and not (path.is_file() or _DATA_FILE.search(given) or re.search(r"[/*]", given)):
        return {"table": given}
    path = path.absolute()
    return {"file": (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()}


def locate(source: Source, given: dict[str, str | None]) -> dict[str, str]:
    """Fills in, by their names, the datasets that the user did not give. The actuals may stay unfound."""
    found = {role: name for role, name in given.items() if name}
    if "reference" in found and "predictions" in found:
        return found
    tables = postgres.tables(source) if source.url else []
    candidates = [name for name in tables or _files(Path()) if name not in found.values()]
    left = list(candidates)
    for role, pattern in _NAMES.items():
        matching = [
            name for name in left if re.search(pattern, name.rpartition(".")[2] if tables else name, re.IGNORECASE)
        ]
        left = [name for name in left if name not in matching]
        if role not in found and len(matching) > 1 and role != "actuals":
            raise InputError(f"The {role} could be {listed(matching, 10)}. Say which with --{role}.")
        if len(matching) == 1:
            found.setdefault(role, matching[0])
    missing = [role for role in ("reference", "predictions") if role not in found]
    if len(missing) == len(left) == 1:
        return found | {missing[0]: left[0]}
    if missing:
        seen = f"Found: {listed(candidates, 20)}." if candidates else "No table, Parquet or CSV file was found."
        raise InputError(
            f"Say where the data is, with {' and '.join(f'--{role}' for role in missing)}: each a file, or with "
            "--url a table or a query. The reference holds the model's validation rows, and the predictions its "
            f"scoring runs. {seen}"
        )
    return found


def feature_table(source: Source) -> str | None:
    """The one table that is named as holding features."""
    found = [name for name in postgres.tables(source) if "feature" in name.rpartition(".")[2].lower()]
    return found[0] if len(found) == 1 else None


def _files(folder: Path) -> list[str]:
    """Data files here and two folders down. Those whose names differ only in their digits become one pattern."""
    series: dict[str, list[str]] = defaultdict(list)
    for path in sorted(path for depth in ("*", "*/*", "*/*/*") for path in folder.glob(depth)):
        if _DATA_FILE.search(path.name) and not any(part.startswith((".", "_")) for part in path.parts):
            series[re.sub(r"\d([\d_-]*\d)?(?!$)", "*", path.as_posix())].append(path.as_posix())
    return [
        pattern if len(paths) > 1 or re.search(r"\d{4}", paths[0]) else paths[0] for pattern, paths in series.items()
    ]
