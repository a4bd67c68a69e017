"""The first page."""

from app.window.page import Page
from app.window.state import State


class StartPage(Page):
    def __init__(self, state: State) -> None:
        super().__init__(state, "Start")
