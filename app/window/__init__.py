"""The desktop application: the only code that uses Qt.

main_window, pages, page   the frame, the list of pages, and what a page is
state                      the open project and the selection, which pages show and change
tasks, child               work off the UI thread, and in processes that may crash
commands                   menus, keys and buttons, as data
theme, widgets/            the look, and the parts that pages share
"""
