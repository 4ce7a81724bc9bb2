"""A model, its learner and its clock, fed one sample or one block at a time."""

import inspect
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtid import models
from rtid.models import model_file
from rtid.models.options import OPTIONS
from rtid.online import OnlineModel
from rtid.python_control import control_object
from rtid.results import Result
from rtid.samples import Time

_KEYWORDS = {name: option for name, option in OPTIONS.items() if not option.about.offline}


class Identifier:
    """Identifies a rig from samples in SI units.

    The first sample sets which roles are measured and how many channels each has. The keywords are the
    flags of `rtid identify`. A copy or a pickle is independent, and goes on as the original would.

    Parameters
    ----------
    model
        {models}.
    {keywords}

    Examples
    --------
    >>> time = np.arange(10_000) / 1000
    >>> position = np.sin(2 * time) + 0.4 * np.sin(5 * time) + 0.1 * np.sin(13 * time)
    >>> speed = np.gradient(position, time)
    >>> force = 0.5 * np.gradient(speed, time) + 0.2 * speed + 0.5 * np.sign(speed)
    >>> axis = rtid.Identifier("axis")
    >>> axis.update_many(time=time, position=position, input=force)
    >>> round(axis.result().parameters["inertia"].value, 2), axis.result().verdict.level
    (0.5, 'good')
    """

    def __init__(self, model: str | os.PathLike[str], **options: Any) -> None:
        for name in options.keys() - _KEYWORDS:
            raise TypeError(f"Identifier() got an unexpected keyword argument {name!r}")
        self._model = OnlineModel(models.named(model).with_options(options))

    def update(
        self,
        *,
        time: Time | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        input: ArrayLike | None = None,
        output: ArrayLike | None = None,
        reference: ArrayLike | None = None,
    ) -> None:
        """Learns one sample. One that is masked or not finite is counted as rejected, and changes nothing.

        Parameters
        ----------
        time
            In seconds, or a duration or a date. Without it, the sample is taken as the next one at the rate.
        position, velocity, acceleration, input, output, reference
            A number for each channel of the roles that the model reads.

        Examples
        --------
        >>> rtid.Identifier("gimbal", rate=1000).update(position=[0.1, 0.2], input=[1.0, 0.5])
        """
        self._model.update(time, (position, velocity, acceleration, output, input, reference))

    def update_many(
        self,
        *,
        time: ArrayLike | None = None,
        position: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        input: ArrayLike | None = None,
        output: ArrayLike | None = None,
        reference: ArrayLike | None = None,
    ) -> None:
        """Gives the same bits as `update` on each row, without the GIL.

        Parameters
        ----------
        time
            Each row's: seconds, durations or dates.
        position, velocity, acceleration, input, output, reference
            Arrays of (samples, channels), or of (samples,) for one channel.

        Examples
        --------
        >>> rtid.Identifier("map").update_many(input=np.eye(3), output=[1.0, 2.0, 3.0])
        """
        self._model.feed(time, (position, velocity, acceleration, output, input, reference))

    def new_run(self) -> None:
        """What follows is a separate run of the same rig: nothing is filtered across the break."""
        self._model.new_run()

    def skip(self, samples: int) -> None:
        """Says that samples were lost. Where there are timestamps, those count them instead.

        Parameters
        ----------
        samples
            How many.

        Examples
        --------
        >>> rtid.Identifier("axis", rate=1000).skip(3)
        """
        self._model.engine.skip(samples)

    def freeze(self, frozen: bool = True) -> None:
        """Stops learning. Frozen, it scores itself and watches for a change.

        Parameters
        ----------
        frozen
            False goes on learning.

        Examples
        --------
        >>> axis = rtid.Identifier("axis", rate=1000)
        >>> axis.freeze()
        >>> axis.result().errors[0].samples
        0
        """
        self._model.freeze(frozen)

    def reset(self) -> None:
        """Forgets every sample, and a rate that their timestamps gave. It is not frozen any more."""
        self._model.reset()

    def result(self) -> Result:
        """What is known so far. Asking changes nothing."""
        return self._model.result()

    def feedforward(
        self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike
    ) -> NDArray[np.float32]:
        """A physical model's inputs for a planned motion, by its present estimates, with an export's bits.

        Each call solves the model, so give it the whole motion at once. It warns of unidentified parameters.

        Parameters
        ----------
        position, velocity, acceleration
            Each as (samples, axes), as (axes,) for one sample, or as (samples,) for one axis. The inputs have
            the same shape. They are zero for a sample that is not finite.

        Examples
        --------
        >>> known = {"inertia": 2, "viscous": 0.5, "coulomb": 1, "offset": 0}
        >>> rtid.Identifier("axis", fixed=known).feedforward(0, 4, 3).item()
        9.0
        """
        return self._model.feedforward((position, velocity, acceleration))

    def to_control(self, position: ArrayLike | None = None) -> Any:
        """The model as an object of python-control, which the extra `control` installs.

        `response` gives its supported points as FrequencyResponseData, in rad/s. A physical model gives a
        continuous StateSpace about rest, without dry friction, and with its delay as a Padé approximation.
        `state-space` gives a discrete one about its mean input. It warns of whatever is in doubt.

        Parameters
        ----------
        position
            Where a physical model rests: a number for each axis. By default, zero.

        Examples
        --------
        >>> known = {"inertia": 2, "viscous": 0.5, "coulomb": 1, "offset": 0}
        >>> sorted(rtid.Identifier("axis", fixed=known).to_control().poles().real.tolist())
        [-0.25, 0.0]
        """
        system = self._model.linear_system(position)
        made = control_object(system)
        for doubt in system.doubts:
            warnings.warn(doubt, stacklevel=2)
        return made

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, and all that it needs to go on as if it had never stopped.

        Parameters
        ----------
        path
            The file, which is replaced all at once. `rtid.load` reads it.

        Examples
        --------
        >>> rtid.Identifier("axis").save("axis.rtid")
        """
        self._model.save(path)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": self._model.encode()}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._model = OnlineModel.from_file(
            model_file.decode(attributes["_model"], "The pickle"), "The pickle"
        )

    def _repr_html_(self) -> str:
        return self.result()._repr_html_()

    def __repr__(self) -> str:
        model = self._model
        return f"<Identifier {model.settings.model!r} after {model.engine.counts().samples:,} samples>"


def model_of(identifier: Identifier) -> OnlineModel:
    """The model behind an Identifier, shared with it."""
    return identifier._model


def identifier_of(model: OnlineModel) -> Identifier:
    identifier = Identifier.__new__(Identifier)
    identifier._model = model
    return identifier


def _show_keywords() -> None:
    """Lets help() and editors see the table of options."""
    *named, _ = inspect.signature(Identifier.__init__).parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for name, option in _KEYWORDS.items()
    ]
    Identifier.__init__.__signature__ = inspect.Signature([*named, *keywords])  # type: ignore[attr-defined]
    listed = "\n".join(f"{name}\n    {models.help_text(each.about.help)}" for name, each in _KEYWORDS.items())
    text = inspect.cleandoc(Identifier.__doc__ or "")
    Identifier.__doc__ = text.format(models=models.CHOICES, keywords=listed)


_show_keywords()
