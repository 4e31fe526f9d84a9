"""Our extension: forecasting and shrinking the gap with seen subtypes alone. It needs no torch."""
