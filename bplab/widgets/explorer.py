"""What every widget is made of: controls, a picture that follows them, and a caption."""

import base64
import html
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets
import numpy as np
from IPython.display import display
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

WIDTH = 760
DPI = 100
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
STYLE = """
.bplab-explorer .widget-label { min-width: max-content }
.bplab-explorer .widget-slider .noUi-handle { background: #0072B2 }
"""
#: With its kernel gone, a widget is only the bare text "Error displaying widget: model not found".
STILL_STYLE = """
.jp-OutputArea:has(.bplab-still) .jp-OutputArea-output.jupyter-widgets:not(:has(*)) {
    display: none
}
"""


def new_figure(height: int = 320) -> Figure:
    """Return an empty figure, `height` pixels high, that pyplot does not know of."""
    return Figure((WIDTH / DPI, height / DPI), dpi=DPI, facecolor="white", layout="constrained")


def error_text(error: BaseException) -> str:
    """Return an error as HTML."""
    text = html.escape(f"{type(error).__name__}: {error}")
    return f'<div role="alert" style="color: #000; background: #fdd; padding: 4px">{text}</div>'


class Picture:
    """A figure whose fixed parts are drawn once, and whose `moving` artists for each frame."""

    def __init__(self, figure: Figure, moving: Sequence[Artist]) -> None:
        self.figure = figure
        self.moving = moving
        self._canvas = FigureCanvasAgg(figure)
        for artist in moving:
            artist.set_animated(True)
            artist.set_in_layout(False)
        self._background = None

    def frame(self) -> Image.Image:
        """Draw the moving artists as they now are over the fixed parts."""
        if self._background is None:
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._canvas.restore_region(self._background)
        for artist in self.moving:
            self.figure.draw_artist(artist)
        return Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB")


class Explorer(ipywidgets.VBox):
    """Controls above a picture and its caption.

    Parameters
    ----------
    controls
        Sliders, menus and buttons by name, laid out in two columns.
    update
        Reads the controls, moves the artists, and returns the picture and a caption.
    """

    def __init__(
        self,
        controls: Mapping[str, ipywidgets.Widget],
        update: Callable[[], tuple[Picture, str]],
    ) -> None:
        self.controls = dict(controls)
        self._update = update
        self._holding = False
        self.image = ipywidgets.Image(format="jpeg", width=WIDTH, layout={"margin": "4px 0"})
        self.caption = ipywidgets.HTML()
        self._draw()

        longest = max(len(control.description) for control in controls.values() if _held(control))
        for control in controls.values():
            control.layout.width = "auto" if _held(control) else "12em"
            if _held(control):
                control.style.description_width = f"{longest}ch"
                control.observe(lambda _: self.refresh(), "value")
        columns = {"grid_template_columns": "1fr 1fr", "grid_gap": "0 8px"}
        buttons = [control for control in controls.values() if not _held(control)]
        cells = [control for control in controls.values() if _held(control)]
        cells += [ipywidgets.HBox(buttons)] if buttons else []
        grid = ipywidgets.GridBox(cells, layout=columns)
        super().__init__([grid, self.image, self.caption], layout={"max_width": "960px"})
        self.add_class("bplab-explorer")
        self._still_class = f"bplab-still-{self.model_id}"
        style = f"<style>{STYLE} .{self._still_class} {{ display: none }}</style>"
        self.children += (ipywidgets.HTML(style, layout={"display": "none"}),)

    def _draw(self) -> None:
        self.picture, self.text = self._update()
        self._frame = self.picture.frame()
        encoded = io.BytesIO()
        # JPEG encodes in a quarter of PNG's time, and at this quality looks the same.
        self._frame.save(encoded, "jpeg", quality=92, subsampling=0)
        self.image.value = encoded.getvalue()
        self.caption.value = _lines(self.text)

    def refresh(self) -> None:
        """Follow the controls, unless several of them are being set."""
        if not self._holding:
            self.change(lambda: None)

    def change(self, action: Callable[[], None]) -> None:
        """Run `action` and draw once, however many controls it sets, or show what went wrong."""
        self._holding = True
        try:
            action()
            self._draw()
        except (Exception, KeyboardInterrupt) as error:
            self.caption.value = error_text(error)
        finally:
            self._holding = False

    def on_click(self, name: str, action: Callable[[], None]) -> None:
        """Make the button `name` run `action`, and then redraw."""

        def clicked(button: ipywidgets.Button) -> None:
            button.disabled = True
            self.change(action)
            button.disabled = False

        self.controls[name].on_click(clicked)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        encoded = io.BytesIO()
        self._frame.quantize(method=Image.Quantize.MAXCOVERAGE).save(encoded, "png")
        return super()._repr_mimebundle_(**options) | {
            "image/png": base64.b64encode(encoded.getvalue()).decode(),
            "text/plain": self.text,
        }

    def _ipython_display_(self) -> None:
        # JupyterLab does not fall back on a widget's image/png when the kernel that made the
        # widget is gone. So the picture is an output of its own, which a live widget hides.
        bundle = self._repr_mimebundle_()
        view = {WIDGET_VIEW: bundle.pop(WIDGET_VIEW), "text/plain": "An interactive widget."}
        bundle["text/html"] = (
            f'<div class="bplab-still {self._still_class}"><style>{STILL_STYLE}</style>'
            "<i>This is a still picture. Run the cell to get its controls.</i><br>"
            f'<img src="data:image/png;base64,{bundle["image/png"]}" alt="The widget\'s figure">'
            f"{_lines(self.text)}</div>"
        )
        display(view, bundle, raw=True)


def _held(control: ipywidgets.Widget) -> bool:
    """Say whether a control holds a value, as a slider or a menu does and a button does not."""
    return control.has_trait("value")


def _lines(text: str) -> str:
    return f'<div style="line-height: 1.5; white-space: pre-line">{html.escape(text)}</div>'
