"""Seeded random rule books that use the whole language, and evidence for them."""

import math
import random

import numpy as np

from tests.logic.oracle import Book, Draw


class Author:
    """Writes statements whose bodies use only earlier atoms and the past, so no cycle arises."""

    def __init__(self, seed, temporal=True):
        self.random, self.temporal = random.Random(seed), temporal
        self.book = Book(text=["n(1..2)."], rules=["n(1..2)."])
        self.families = []  # Predicates over n/1.

    def write(self):
        pick = self.random
        if pick.random() < 0.4:
            self.book.text.append("#external given.")
            self.book.inputs.append("given")
            self.book.atoms.append("given")
        choices = [self.coin, self.one_of, self.family, self.several]
        others = [self.rule, self.rule, self.loop, self.aggregate, self.constraint, self.weight]
        steps = pick.choices(choices, [4, 4, 2, 1], k=pick.randint(1, 2))
        steps += pick.choices([*others, self.shared_option], k=pick.randint(2, 5))
        steps[1:] = pick.sample(steps[1:], len(steps) - 1)
        for number, step in enumerate(steps):
            step(f"a{number}")
        for name in ("camera", "radar")[: pick.randint(0, 2)]:
            self.sensor(name)
        return self.book

    def number(self, edges=(0,)):
        return self.random.choice(edges) if self.random.random() < 0.12 else self.fraction()

    def fraction(self):
        return self.random.randint(1, 19) / 20

    def literal(self, own=()):
        """`own` atoms are being defined, so only their past can be named."""
        pick, atoms = self.random, self.book.atoms
        sign, style = "not " * (pick.random() < 0.35), pick.random() if self.temporal else 1
        if style < 0.25 and (atoms or own):
            return sign + "'" * pick.choice([1, 1, 1, 1, 2]) + pick.choice([*atoms, *own])
        if not atoms:
            return "#true"
        if style < 0.4 and len(self.book.operators) < 2:
            name = pick.choice(["once", "since", "within", "held_for"])
            second = {"once": [], "since": [pick.choice(atoms)]}.get(name, [pick.choice([1, 2])])
            arguments = [pick.choice(atoms), *second]
            text = f"&{name}({', '.join(map(str, arguments))})"
            self.book.operators[text] = (name, *arguments)
            return sign + text
        return sign + pick.choice(atoms)

    def body(self, least=1, own=()):
        count = self.random.choice([least, least, 1, 2])
        return ", ".join(self.literal(own) for _ in range(count)) or "#true"

    def state(self, rule):
        self.book.text.append(rule)
        self.book.rules.append(rule)

    def coin(self, name):
        body = self.body(0, [name])
        self.book.text.append(f"{{ {name} }} :- {body}.")
        self.draw(Draw({name: "#true"}, 0, 1, body))
        self.book.atoms.append(name)

    def one_of(self, name):
        options = {f"{name}({member})": "#true" for member in "xyz"[: self.random.randint(2, 3)]}
        if self.book.atoms and self.random.random() < 0.3:
            options[f"{name}(x)"] = self.random.choice(self.book.atoms)
        lower, body = self.random.choice([0, 1, 1]), self.body(0)
        members = "; ".join(f"{option} : {offer}" for option, offer in options.items())
        self.book.text.append(f"{lower} {{ {members} }} 1 :- {body}.")
        self.draw(Draw(options, lower, 1, body))
        self.book.atoms += options

    def family(self, name):
        """A choice per value of a variable, in the head or in the body."""
        options, body = [f"{name}(1)", f"{name}(2)"], self.body(0)
        forms = [f"{{ {name}(X) : n(X) }} :- {body}.", f"{{ {name}(X) }} :- n(X), {body}."]
        self.book.text.append(self.random.choice(forms))
        for option in options:
            self.draw(Draw({option: "#true"}, 0, 1, body))
        self.book.atoms += options
        self.families.append(name)

    def several(self, name):
        options, body = [f"{name}({member})" for member in (1, 2, 3)], self.body(0)
        lower, upper = self.random.choice([(1, 2), (2, 2), (2, 3), (0, 2)])
        self.book.text.append(f"{lower} {{ {name}(1..3) }} {upper} :- {body}.")
        self.draw(Draw(dict.fromkeys(options, "#true"), lower, upper, body))
        self.book.atoms += options
        self.families.append(name)

    def shared_option(self, name):
        """An option that a rule, or a second choice, can also make true."""
        first, second = f"{name}(x)", f"{name}(y)"
        body, other = self.body(0), self.body()
        self.book.text.append(f"{{ {first}; {second} }} 1 :- {body}.")
        self.book.draws.append(Draw({first: "#true", second: "#true"}, 0, 1, body))
        if self.random.random() < 0.5:
            self.state(f"{first} :- {other}.")
        else:
            self.book.text.append(f"{{ {first} }} :- {other}.")
            self.book.draws.append(Draw({first: "#true"}, 0, 1, other))
        self.book.atoms += [first, second]

    def draw(self, draw):
        book, pick = self.book, self.random
        book.draws.append(draw)
        for option in pick.choices(list(draw.options), k=pick.randint(0, 2)):
            chance, body = self.number((0, 1)), self.body(0)
            book.text.append(f'&chance({option}, "{chance}") :- {body}.')
            book.chances.append((option, chance, body))
        if self.temporal and draw.upper == 1 and pick.random() < 0.55:
            for _ in range(pick.randint(1, 3)):
                self.rate(draw, len(book.draws) - 1)

    def rate(self, draw, index):
        book, rate, body = self.book, self.number(), self.body(0)
        outcomes = [*draw.options] + [None] * (draw.lower == 0)
        start, end = self.random.sample(outcomes, 2)
        if start and self.random.random() < 0.4:
            book.text.append(f'&persist({start}, "{rate}") :- {body}.')
            share = rate / (len(outcomes) - 1)
            book.rates += [(index, start, o, share, body) for o in outcomes if o != start]
            book.rates += [(index, None, start, share, body)] * (None in outcomes)
        else:
            book.text.append(f'&rate({start or "none"}, {end or "none"}, "{rate}") :- {body}.')
            book.rates.append((index, start, end, rate, body))

    def rule(self, name):
        if self.families and self.random.random() < 0.5:
            prime = "'" * (self.temporal and self.random.random() < 0.4)
            other = self.random.choice(self.families)
            self.state(f"{name}(3 - X) :- n(X), not {prime}{other}(X), {self.body(0)}.")
            self.state(f"{name}(1; 2) :- {self.body()}, {self.body()}.")
            self.book.atoms += [f"{name}(1)", f"{name}(2)"]
            self.families.append(name)
            return
        for _ in range(self.random.randint(1, 2)):
            self.state(f"{name} :- {self.body(own=[name])}.")
        self.book.atoms.append(name)

    def loop(self, name):
        self.state(f"{name}(1) :- {self.body()}.")
        self.state(f"{name}(2) :- {self.body()}.")
        link = self.random.choice([f"{name}(X)", f"#count {{ Z : {name}(Z) }} >= 1"])
        self.state(f"{name}(Y) :- {link}, n(X), n(Y), X != Y, {self.body(0)}.")
        self.book.atoms += [f"{name}(1)", f"{name}(2)"]
        self.families.append(name)

    def aggregate(self, name):
        pick = self.random
        past = "'" if self.temporal else ""
        atoms = self.book.atoms + [past + atom for atom in (*self.book.atoms, *[name] * len(past))]
        terms = "; ".join(f"{pick.randint(-2, 3)},{at} : {pick.choice(atoms)}" for at in range(3))
        function = pick.choice(["#sum", "#count", "#max", "#min", "#sum+"])
        test = (
            f"{function} {{ {terms} }} {pick.choice(['<', '>=', '=', '!='])} {pick.randint(0, 2)}"
        )
        if self.families and pick.random() < 0.3:
            test = f"{pick.choice(self.families)}(X) : n(X), {pick.choice(atoms)}"
        self.state(f"{name} :- {test}.")
        self.book.atoms.append(name)

    def constraint(self, _):
        self.state(f":- {self.literal()}, {self.body()}.")

    def weight(self, _):
        factor, body = self.number() * 4, self.body()
        if self.families and self.random.random() < 0.5:
            family = self.random.choice(self.families)
            self.book.text.append(f'&weight("{factor}") :- {family}(X), n(X), {body}.')
            self.book.weights += [(factor, f"{family}({x}), {body}") for x in (1, 2)]
        else:
            self.book.text.append(f'&weight("{factor}") :- {body}.')
            self.book.weights.append((factor, body))

    def sensor(self, name):
        atom, tau_s = self.random.choice(self.book.atoms), self.random.choice([0, 0.7, 3])
        errors = self.number() / 2, self.number() / 2
        self.book.text.append(f'&sensor({name}, {atom}, "{errors[0]}", "{errors[1]}", "{tau_s}").')
        self.book.sensors[name] = (atom, *errors, tau_s)


def random_evidence(book, seed, rows=5, certain=0.2):
    """Times are multiples of 1 s, on which the coarse clocks of the timers are exact."""
    pick = random.Random(seed)

    def cell():
        style = pick.random()
        return pick.randint(0, 1) if style < certain else math.nan if style > 0.8 else pick.random()

    drawn = [atom for atom in book.atoms if atom not in book.inputs]
    names = [*pick.sample(drawn, min(len(drawn), pick.randint(1, 3))), *book.sensors]
    for draw in book.draws:
        options = list(draw.options)
        alone = (draw.lower, draw.upper, draw.body) == (1, 1, "#true")
        if alone and not set(options) & set(names) and pick.random() < 0.5:
            names += [option.replace("(", "=").rstrip(")") for option in options]
    columns = {name: np.array([cell() for _ in range(rows)], float) for name in names}
    for name in columns:
        if "=" in name:
            columns[name] = np.nan_to_num(columns[name], nan=1.5)
    columns |= {name: np.array(pick.choices((0.0, 1.0), k=rows)) for name in book.inputs}
    return columns, np.cumsum(pick.choices((1.0, 1.0, 2.0), k=rows))
