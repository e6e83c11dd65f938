"""Each version's reference: profiled once, then read from the store."""

import io
import logging
from functools import cached_property

import pyarrow as pa
import pyarrow.parquet as pq

from monitor.errors import InputError, NotFoundError
from monitor.pipeline.job import Job, digest
from monitor.pipeline.scanning.features import further_features, other_roles
from monitor.pipeline.scanning.reference import build_reference, reference_settings
from monitor.retraining import champion
from monitor.sources.datasets import change_token, describe
from monitor.stats.arrays import to_numpy
from monitor.stats.estimation import Estimator, fit_estimator
from monitor.stats.grid import Grid
from monitor.stats.joint import Binned, binned_of
from monitor.stats.performance import Baseline, baseline_of
from monitor.stats.rows import OUTCOME
from monitor.stats.summary import Profile
from monitor.store import references, runs, state
from monitor.store.references import Part
from monitor.store.schema import R, encode
from monitor.words import listed

NONE = "none"  # the digest of a version that has no reference

log = logging.getLogger(__name__)


class References:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._digests: dict[str, str | InputError] = {}
        self._binned: dict[str, Binned] = {}
        self._payloads: dict[tuple[str, Part], bytes | None] = {}

    @cached_property
    def _settings(self) -> str:
        """Three digests: of where the rows are, of what their values mean, and of all settings."""
        job, own = self._job, reference_settings(self._job.model)
        meaning = [own[key] for key in ("task", "score", "categorical", "positive")]
        return " ".join(job.settings_digest("reference", part) for part in (own["reference"], meaning, own))

    def _shares_settings(self, version: str, digests: int) -> bool:
        return (
            version in self._stored and self._stored[version][0].split()[:digests] == self._settings.split()[:digests]
        )

    @cached_property
    def _stored(self) -> dict[str, tuple[str, str]]:
        with self._job.store.read() as connection:
            return references.stored(connection, self._job.model.name)

    def digest(self, version: str) -> str:
        """Identifies the version's profile, and builds it first if that is due. Not for use inside a write."""
        if version not in self._digests:
            try:
                self._digests[version] = self._ensure(version)
            except InputError as error:  # remembered, so that a replay does not read a bad reference for each run
                self._digests[version] = error
                if self._champion() not in (None, version):  # a challenger's fault never holds up the champion
                    log.warning("reference.unusable", extra={"version": version, "error": str(error)})
                    self._digests[version] = self.stored_digest(version)
        if isinstance(known := self._digests[version], InputError):
            raise known
        return known

    def stored_digest(self, version: str) -> str:
        """Without touching the source."""
        return self._stored[version][1] if version in self._stored else NONE

    def likely_versions(self) -> list[str]:
        """Those of the newest scanned run. Knowing them saves a scan a second pass."""
        with self._job.store.read() as connection:
            newest = runs.listed(connection, self._job.model.name, last=1, judged=True)
        return newest[0].versions if newest else []

    def grid(self, version: str) -> Grid | None:
        return None if self.digest(version) == NONE else self._record(Grid, version, "grid")

    def profile(self, version: str) -> Profile | None:
        return self._record(Profile, version, "profile")

    def baseline(self, version: str) -> Baseline | None:
        return self._record(Baseline, version, "baseline")

    def sample(self, version: str) -> pa.Table | None:
        payload = self._payload(version, "sample")
        return pq.ParquetFile(io.BytesIO(payload)).read() if payload else None

    def estimator(self, version: str) -> Estimator | None:
        """Fitted when first asked for, so that the gate never waits for it. Not for use inside a write."""
        job, profile = self._job, self.profile(version)
        if not (profile and job.model.reference.label and set(job.model.score_columns or [""]) <= set(profile.columns)):
            return None
        if self._payload(version, "estimator") is None and (sample := self.sample(version)):
            fitted = fit_estimator(job.model, profile.features, sample, to_numpy(sample[OUTCOME]))
            self._payloads[version, "estimator"] = payload = encode(fitted) if fitted else b""
            with job.write() as tx:
                references.save(tx, job.model.name, version, *self._stored[version], {"estimator": payload})
        return self._record(Estimator, version, "estimator")

    def binned(self, version: str) -> Binned | None:
        if version not in self._binned and (profile := self.profile(version)) and (sample := self.sample(version)):
            self._binned[version] = binned_of(self._job.model, profile, sample)
        return self._binned.get(version)

    def rebuild(self, version: str) -> Profile:
        if self._build(version) is None:
            raise NotFoundError(f"The reference has no rows for version {version!r}. Add them, then try again.")
        profile = self.profile(version)
        assert profile
        return profile

    def _record(self, record_type: type[R], version: str, part: Part) -> R | None:
        payload = self._payload(version, part)
        return self._job.decoded(record_type, payload) if payload else None

    def _payload(self, version: str, part: Part) -> bytes | None:
        if (version, part) not in self._payloads:
            with self._job.store.read() as connection:
                self._payloads[version, part] = references.payload(connection, self._job.model.name, version, part)
        return self._payloads[version, part]

    def _ensure(self, version: str) -> str:
        job = self._job
        if self._shares_settings(version, 3) or not self._describes(version):
            return self.stored_digest(version)
        if version in self._stored:
            if self._shares_settings(version, 2) and not self._is_readable():
                return self._narrow(version)
            return self._build(version) or self._narrow(version)
        # A version without rows is looked for again only when the reference may have changed.
        name, token = f"no-reference {version}", change_token(job.source, job.model.reference)
        with job.store.read() as connection:
            if token and state.get(connection, job.model.name, name) == [self._settings, token]:
                return NONE
        if (built := self._build(version)) is None:
            with job.write() as tx:
                state.keep(tx, job.model.name, name, [self._settings, token])
        return built or NONE

    def _describes(self, version: str) -> bool:
        """A reference without a version column belongs to one version: the champion when it is first read."""
        model = self._job.model
        if model.reference.version or not model.predictions.version:
            return True
        if owners := [each for each in self._stored if self._shares_settings(each, 1)]:
            return version in owners
        return (model.champion or self._champion()) in (None, version)

    def _champion(self) -> str | None:
        with self._job.store.read() as connection:
            current = champion.current(connection, self._job.model.name)
        return current.version if current else self._job.model.champion

    def _is_readable(self) -> bool:
        try:
            return bool(describe(self._job.source, self._job.model.reference))
        except InputError:
            return False

    def _narrow(self, version: str) -> str:
        """With the rows gone, the stored profile serves new settings by dropping what is no longer watched."""
        model, profile, grid = self._job.model, self.profile(version), self._record(Grid, version, "grid")
        assert profile and grid
        if added := [name for name in model.features or [] if name not in {*grid.features, *profile.left_out}]:
            raise InputError(
                f"{listed(added)} cannot be added to the features, since the reference's rows are gone. Restore them."
            )
        unwanted = {
            *model.exclude,
            *(
                set(grid.features) - {*model.features, *further_features(model)}
                if model.features
                else other_roles(model)
            ),
        }
        dropped = unwanted & set(grid.features)
        features = [name for name in grid.features if name not in dropped]

        def narrowed(record: Profile | Grid, **more: list[str]) -> bytes:
            columns = {name: column for name, column in record.columns.items() if name not in dropped}
            return encode(record.model_copy(update={"features": features, "columns": columns, **more}))

        segments = [name for name in grid.segments if name in model.segments]
        return self._save(version, {"profile": narrowed(profile), "grid": narrowed(grid, segments=segments)})

    def _build(self, version: str) -> str | None:
        """None if the reference has no rows of this version."""
        job = self._job
        built = build_reference(job.source, job.model, version, job.settings.compute)
        if built is None:
            return None
        sample = io.BytesIO()
        pq.write_table(built.sample, sample, compression="zstd")
        parts: dict[Part, bytes | None] = {
            "profile": encode(built.profile),
            "grid": encode(built.grid),
            "baseline": encode(baseline_of(job.model, built.labelled, built.sample)) if built.labelled else None,
            "sample": sample.getvalue(),
        }
        return self._save(version, parts)

    def _save(self, version: str, parts: dict[Part, bytes | None]) -> str:
        parts = {"baseline": self._payload(version, "baseline"), "estimator": None, **parts}
        content = digest(parts["profile"], parts["baseline"])
        with self._job.write() as tx:
            references.save(tx, self._job.model.name, version, self._settings, content, parts)
        self._stored[version] = self._settings, content
        self._payloads |= {(version, part): payload for part, payload in parts.items()}
        return content
