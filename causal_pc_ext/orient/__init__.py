"""From a skeleton to arrows: the collider rules, and the MPC guards."""
