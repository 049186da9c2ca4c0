"""Lowering: the engine exports a script as a program, which a framework replays on its device.

`programs` asks for them and runs them. Each `on_` module has one framework's table of operations.
"""
