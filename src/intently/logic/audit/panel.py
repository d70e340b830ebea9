"""The sensors of an evidence table, and what the rules and the other readings expect of each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from intently.errors import InputError
from intently.logic.book import RuleBook
from intently.logic.channels import Channel
from intently.logic.circuit import Flags, Floats, Integers
from intently.logic.evidence import Column, Evidence
from intently.logic.program import Sensor, Source
from intently.logic.results import Beliefs
from intently.logic.runtime.readings import check_range

Cells = NDArray[np.float32]  # (sensors, rows)
Rates = Floats  # (sensors, 2): false positive, false negative

PRESUMED_RATE = (
    1e-4  # So low that only a conflict, and no misjudged chance, can overrule a reading.
)
_UNDECLARED = Source("<audit>", 0, "")


@dataclass(frozen=True, slots=True)
class Member:
    """One column's readings of one atom."""

    name: str
    sensor: Sensor  # As the book declares it; flawless if the column names the atom itself.
    group: str | None = None  # The label or distribution that it is one answer of.


@dataclass(frozen=True, slots=True, eq=False)
class Hearing:
    """One pass of the engine."""

    belief: Cells  # In each sensor's atom.
    odds: Cells  # Of that atom without the reading itself; NaN where evidence was set aside.


@dataclass(frozen=True, eq=False)
class Panel:
    book: RuleBook
    inputs: Evidence  # The times, subjects and input columns.
    members: tuple[Member, ...]
    readings: Cells  # NaN is unobserved.

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        return tuple(self.book.program.names[member.sensor.atom] for member in self.members)

    @cached_property
    def declared(self) -> Rates:
        sensors = (member.sensor for member in self.members)
        return np.array([(each.false_positive, each.false_negative) for each in sensors])

    @cached_property
    def presumed(self) -> Rates:
        """The rates before any reading has been seen."""
        return self.declared.clip(PRESUMED_RATE, 1 - PRESUMED_RATE)

    @cached_property
    def subjects(self) -> Integers:
        starts = self.inputs.starts
        return np.repeat(np.arange(len(starts) - 1), np.diff(starts))

    @cached_property
    def groups(self) -> list[list[int]]:
        found: dict[str, list[int]] = {}
        for index, member in enumerate(self.members):
            if member.group is not None:
                found.setdefault(member.group, []).append(index)
        return list(found.values())

    @cached_property
    def mistakes(self) -> Floats:
        """What a wrong reading counts for. One wrong label makes two of its answers wrong."""
        return np.array([1.0 if member.group is None else 0.5 for member in self.members])

    @cached_property
    def news(self) -> Cells:
        """The share of each reading that does not repeat the one before; 0 if there is none."""
        news = (~np.isnan(self.readings)).astype(np.float32)
        if self._tempered:
            book, evidence = self.weighed(self.presumed)
            plan = book.plan(evidence.columns, self.atoms)
            clocks = plan.new_memory(len(evidence.starts) - 1).last_read_s
            for index in self._tempered:
                (column,) = book.vocabulary.meaning(f"#{index}")
                values, times = self.readings[index].astype(np.float64), evidence.time_s
                news[index] *= plan.wiring.tempering(column, values, times, self.subjects, clocks)
        return news

    @cached_property
    def votes(self) -> Cells:
        """The readings as evidence. A label counts once: for its answer, not against the others."""
        votes = self.readings.copy()
        for group in self.groups:
            own = votes[group]
            votes[group] = np.where((own == 0) & (own == 1).any(axis=0), np.nan, own)
        return votes

    def hardened(self) -> "Panel":
        """Each reading as yes or no. Exactly one half says neither."""
        hard = (self.readings > 0.5).astype(np.float32)
        hard[np.isnan(self.readings) | (self.readings == 0.5)] = np.nan
        return replace(self, readings=hard)

    def with_readings(self, changed: Mapping[int, NDArray | float]) -> "Panel":
        readings = self.readings.copy()
        for index, values in changed.items():
            readings[index] = values
        return replace(self, readings=readings)

    def without(self, sensors: Iterable[int]) -> "Panel":
        return self.with_readings(dict.fromkeys(sensors, np.nan))

    def kin(self, sensor: int) -> list[int]:
        """The sensor, or all the answers of its label."""
        return next((group for group in self.groups if sensor in group), [sensor])

    def weighed(self, rates: Rates) -> tuple[RuleBook, Evidence]:
        """The book and evidence in which each sensor has these rates."""
        sensors = [
            Sensor(f"#{index}", each.atom, invented, missed, each.correlation_s, each.source)
            for index, (invented, missed) in enumerate(rates.tolist())
            for each in [self.members[index].sensor]
        ]
        columns = {sensor.name: votes for sensor, votes in zip(sensors, self.votes, strict=True)}
        evidence = replace(self.inputs, columns={**self.inputs.columns, **columns})
        return self.book.with_sensors(sensors), evidence

    def beliefs(self, rates: Rates, atoms: Sequence[str] | None) -> Beliefs:
        book, evidence = self.weighed(rates)
        return book.smooth(evidence, atoms)

    def hear(self, rates: Rates) -> Hearing:
        """Smooth once, then divide each reading's own likelihood out of its atom's odds."""
        beliefs = self.beliefs(rates, self.atoms)
        true = beliefs.probability.T.astype(np.float32, order="C").clip(1e-20, 1)
        false = (1 - beliefs.probability).T.astype(np.float32, order="C").clip(1e-15, 1)
        alone = true / self._likelihood_ratios(rates)
        for group in self.groups:
            nothing = (1 - beliefs.probability[:, group].sum(axis=1)).clip(1e-15)
            false[group] = (1 - np.eye(len(group))) @ alone[group] + nothing
        alone /= false
        alone[:, beliefs.inconsistent] = np.nan
        return Hearing(true, alone)

    def blame(self, hearing: Hearing) -> Cells:
        """The probability that each reading is wrong; 0 if there is none."""
        return np.fmax(np.abs(self.readings - hearing.belief), 0)

    def _likelihood_ratios(self, rates: Rates) -> Cells:
        invented, missed = rates.T[:, :, None]
        yes, no = np.float32((1 - missed) / invented), np.float32(missed / (1 - invented))
        ratios = np.where(self.votes == 1, yes, no)
        ratios[self._silent] = 1
        ratios[self._tempered] **= self.news[self._tempered]
        return ratios

    @cached_property
    def _tempered(self) -> list[int]:
        return [at for at, member in enumerate(self.members) if member.sensor.correlation_s]

    @cached_property
    def _silent(self) -> Flags:
        return np.isnan(self.votes)


def convene(book: RuleBook, evidence: Evidence, channels: Sequence[Channel] = ()) -> Panel:
    """Every column but the inputs. `channels` say which columns make up a label or distribution."""
    groups = {name: each for each in channels if each.members for name in each.columns}
    columns = dict(evidence.columns)
    for channel in channels:
        if channel.members and not channel.is_input:
            columns |= channel.hardened(evidence.columns)
    binding = book.vocabulary.bind(columns)
    inputs = {name: columns.pop(name) for name in binding.inputs.values()}
    if not columns or not len(evidence.time_s):
        raise InputError("There are no readings to audit. Give rows, and a column besides inputs.")
    read = [book.vocabulary.meaning(name)[0] for name in columns]
    readings = np.array(list(columns.values()), np.float32)
    check_range(cast(Floats, readings), read, 0)
    members = tuple(_member(column, groups.get(column.name)) for column in read)
    return _grouped(Panel(book, replace(evidence, columns=inputs), members, readings))


def _grouped(panel: Panel) -> Panel:
    """Columns for the options of one choice are taken as one label if they never conflict.

    They most likely come from one classifier, and would otherwise vouch for each other.
    """
    members = list(panel.members)
    readers: dict[int, list[int]] = defaultdict(list)
    for index, member in enumerate(members):
        readers[member.sensor.atom] += [index] * (member.group is None)
    for choice in (each for each in panel.book.program.choices if each.upper == 1):
        own = [readers[atom][0] for atom in choice.options if len(readers[atom]) == 1]
        if len(own) == len(choice.options) > 1:
            answers = (panel.readings[own] > 0.5).sum(axis=0)
            answers = answers[~np.isnan(panel.readings[own]).any(axis=0)]
            if len(answers) and choice.lower <= answers.min() and answers.max() == 1:
                for index in own:
                    members[index] = replace(members[index], group=panel.members[own[0]].name)
    return replace(panel, members=tuple(members))


def _member(column: Column, group: Channel | None) -> Member:
    sensor = column.sensor or Sensor(column.name, column.atom, 0.0, 0.0, 0.0, _UNDECLARED)
    if group:
        answer = group.members[group.columns.index(column.name)]
        return Member(f"{group.name}={answer}", sensor, group.name)
    if column.is_entry:
        raise InputError(f"{column.name} is part of a distribution. Give its Channel as well.")
    return Member(column.name, sensor)
