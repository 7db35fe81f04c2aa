"""Open OvScreen's window, or run one of its commands."""

from ovscreen_gui.launcher import main

if __name__ == "__main__":
    main()
