"""Where samples lie on the axis between two conditions, and the steps that lead there."""
