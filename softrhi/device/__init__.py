"""The device, its resources and its passes. All input is checked here, where it enters."""
