"""How well scores agree with labels, and which threshold follows from that."""
