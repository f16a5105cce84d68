"""What all the pictures share: colours, and the axes or figure to draw on."""

from typing import Literal, TypeAlias

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure, SubFigure

from asset_clusters.core.arrays import Floats
from asset_clusters.core.errors import InputError

Inches: TypeAlias = tuple[float, float]
Side: TypeAlias = Literal["left", "right", "top", "bottom"]

GREY = "#8c8c8c"

# Six of Okabe and Ito's colours. Each later one is far from all before it, and from GREY, in
# full colour vision and in simulated protanopia, deuteranopia and tritanopia.
PALETTE = to_rgba_array(
    [
        *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#553311", "#aadd88"),
        *("#770044", "#223399", "#ffbbcc", "#886633", "#553377", "#bb9955", "#8899ff", "#994477"),
    ]
)


def ink_on(colour: Floats) -> str:
    """The colour of text that can be read on this RGBA colour."""
    return "white" if colour[:3] @ (0.3, 0.59, 0.11) < 0.52 else "black"


def check_drawable(value: object, maker: str, *kinds: type) -> None:
    """Refuse anything but what `maker` returns."""
    if not isinstance(value, kinds):
        raise InputError(f"This picture draws what {maker} returns; got {type(value).__name__}.")


def figure_or_new(figure: Figure | SubFigure | None, size: Inches) -> Figure | SubFigure:
    """The caller's empty figure, or a new one that notebooks and `plt.show()` know of."""
    if figure is None:
        from matplotlib import pyplot

        return pyplot.figure(figsize=size, layout="constrained")
    if not isinstance(figure, Figure | SubFigure) or figure.axes:
        came = "one with axes" if isinstance(figure, Figure | SubFigure) else type(figure).__name__
        raise InputError(
            f"figure must be an empty Figure or SubFigure, since the picture has several axes; "
            f"got {came}. Use plt.figure(), or figure.subfigures() for a part of one."
        )
    if figure.figure.get_layout_engine() is None and not figure.figure.axes:
        figure.figure.set_layout_engine("constrained")  # Or the names would run off the edge.
    return figure


def axes_or_new(ax: Axes | None, size: Inches) -> Axes:
    """The caller's axes, or those of a new figure."""
    if ax is None:
        return figure_or_new(None, size).add_subplot()
    if not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def keep_spines(ax: Axes, *sides: Side) -> None:
    """Draw the frame on these sides only, in grey."""
    for side, spine in ax.spines.items():
        spine.set(visible=side in sides, color=GREY)
    ax.tick_params(color=GREY)
    ax.grid(False)
