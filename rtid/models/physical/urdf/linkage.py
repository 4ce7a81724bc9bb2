"""The Linkage of a model that comes from a URDF."""

from collections.abc import Mapping, Sequence

import numpy as np

from rtid._core.physical import feedforward
from rtid.errors import InputError
from rtid.kernels import Engine
from rtid.kernels.config import Packed
from rtid.kernels.feedforward import Feedforward
from rtid.models.family import Doubles, Units
from rtid.models.linkage import JointLimits, StatedDynamics, WrittenUrdf
from rtid.models.options import Settings
from rtid.models.physical.equations import Equations
from rtid.models.physical.term_table import Term
from rtid.models.physical.urdf import plausible, realising, writing
from rtid.models.physical.urdf.table import Mechanism, name_of
from rtid.results import Result


class UrdfLinkage:
    def __init__(
        self, mechanism: Mechanism, settings: Settings, terms: Sequence[Term], fitted: Equations
    ) -> None:
        """`terms` are the model's as stated, and `fitted` is what its kernel runs."""
        self._mechanism, self._settings, self._terms, self._fitted = mechanism, settings, terms, fitted
        self.joints = [
            JointLimits(
                body.joint, body.slides, at in settings.passive, body.travel, body.top_speed, body.effort
            )
            for at, body in enumerate(mechanism.bodies, 1)
        ]
        self.has_inertias = any(body.moments.any() for body in mechanism.bodies)
        self._driven = [at for at, each in enumerate(self.joints) if not each.passive]

    def joint_values(self) -> dict[str, float]:
        values: dict[str, float] = {}
        for at, body in enumerate(self._mechanism.bodies):
            own = {"viscous": body.damping, "coulomb": body.friction}
            own |= {"rotor": 0.0, "offset": 0.0} if at in self._driven else {}
            values |= {f"{stem}_{at + 1}": value for stem, value in own.items()}
        return values

    def rough_values(self) -> dict[str, float]:
        moments = [np.sum(list(each.values()), axis=0) for each in plausible.links(self._mechanism, {})]
        return self._values(moments, self.joint_values())

    def dynamics(self, joint_values: Mapping[str, float]) -> StatedDynamics:
        if not self.has_inertias:
            raise InputError(
                f"{self._settings.model} has no inertial values, so there is nothing to move.\n"
                "Try: an <inertial> in each link, or the URDF that rtid convert writes from a model"
            )
        truth = self._values([body.moments for body in self._mechanism.bodies], joint_values)
        passive = [at + 1 for at, each in enumerate(self.joints) if each.passive]
        apart = {f"{stem}_{at}" for at in passive for stem in writing.FRICTIONS}
        values = np.array([0.0 if name in apart else value for name, value in truth.items()], np.float32)
        config = Equations(len(self.joints), self._terms, {}).feedforward()
        packed, registers = Packed(config), Feedforward(config, (), ()).registers

        def torques(motion: Doubles) -> Doubles:
            return feedforward(packed, registers, values, np.ascontiguousarray(motion, np.float32)).astype(
                float
            )

        return StatedDynamics(truth, torques)

    def written(self, engine: Engine, result: Result, units: Units) -> WrittenUrdf:
        writing.require_si(self._mechanism.bodies, self._driven, units)
        seen = realising.evidence(engine, self._fitted, self._terms, self._driven)
        has_rotors = "rotor" not in self._settings.without_groups
        return writing.write(
            self._settings.table or "", self._mechanism, self._terms, result, seen, has_rotors
        )

    def _values(self, moments: Sequence[Doubles], joint_values: Mapping[str, float]) -> dict[str, float]:
        mechanism = self._mechanism
        standard = plausible.standard_values(mechanism, moments)
        standard += [
            joint_values[name_of(each)] if isinstance(each, int) else 0.0 for each in mechanism.standard
        ]
        values = {
            **joint_values,
            **{name: float(shares @ standard) for name, shares in mechanism.lumping.items()},
        }
        return {term.name: values[term.name] for term in self._terms}
