//! Methods across agents, and their transports, for Fenchel.
