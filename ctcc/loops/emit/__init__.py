"""From the IR to C. Nothing else in ctcc.loops writes code."""
