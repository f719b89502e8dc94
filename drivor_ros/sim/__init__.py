"""A closed-loop simulator: seeded towns with SUMO's traffic, four cameras and an expert driver."""
