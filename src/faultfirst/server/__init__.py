"""`faultfirst label`: a page on this machine that saves each answer, and works it in."""
