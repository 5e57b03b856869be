"""The few rules of CSS that viser has no option for: rows, a large stop, and a phone's layout."""

import html
from collections.abc import Sequence
from typing import Any

from polestep.page.viser_internals import element_id

ACCENT = (28, 126, 214)

_SHEET = '.mantine-Paper-root[style*="max-height: 60%"]'  # viser's panel, on a phone
# Its header is made inert, since folding the panel away would take the stop button with it.
PAGE = f"""<style>
.line {{ display: flex; gap: .5em; padding: .1em .9em; font-size: .78em; overflow-wrap: anywhere }}
.line i {{ flex: none; width: .65em; height: .65em; margin-top: .45em; border-radius: 50% }}
.line b {{ font-weight: 600 }}
.heading {{ padding: .5em .9em .4em; font-size: .72em; font-weight: 600; color: #6c757d }}
.uplot .u-legend {{ margin-top: 0; font-size: .6em }}
.uplot .u-legend .u-series {{ margin: 0 }}
.uplot .u-legend th {{ padding: 2px }}
@media (max-width: 36em) {{
  {_SHEET} {{ width: 100% !important; max-height: 56% !important; height: 56% }}
  {_SHEET} div[style="width: 20em;"] {{ width: 100vw !important }}
  {_SHEET} div[style*="height: 3.5em"] {{ pointer-events: none; height: 2.4em !important }}
  {_SHEET} div[style*="height: 3.5em"] button {{ display: none }}
  div:has(+ {_SHEET}) {{ height: 44% !important }}
}}
</style>"""


def heading(text: str) -> str:
    """Return a small heading."""
    return f'<div class="heading">{html.escape(text)}</div>'


def row(buttons: Sequence[Any]) -> str:
    """Put buttons side by side, at a finger's size. A long press neither selects nor scrolls."""
    each = _selector(buttons)
    return f"""<style>
    div:has(> {each}) {{ display: inline-block; margin: 0 !important; padding-inline: 3px;
      width: calc((100% - 14px) / {len(buttons)}); position: relative; left: 7px }}
    {each} {{ height: 3.4em !important; padding: 0; touch-action: none; user-select: none;
      -webkit-user-select: none; -webkit-touch-callout: none }}
    </style>"""


def stop(button: Any) -> str:
    """Make a button large, and keep it in sight however the panel is scrolled."""
    return f"""<style>
    {_selector([button])} {{ height: 3.2em !important; font-size: 1.35em; letter-spacing: .1em }}
    div:has(> {_selector([button])}) {{ position: sticky; top: 0; z-index: 20 }}
    @media (max-width: 36em) {{
      div:has(> {_selector([button])}) {{ position: fixed; inset: auto 0 0; height: 72px;
        margin: 0 !important; padding: 8px !important; background: white }}
      div{_SHEET} {{ bottom: 72px !important; height: calc(56% - 72px) }}
    }}
    </style>"""


def _selector(handles: Sequence[Any]) -> str:
    return ":is(" + ",".join(f'[id="{element_id(handle)}"]' for handle in handles) + ")"
