"""What is around the pages: starting, the main window, menus and banners."""
