"""The vehicle that the model plans for: nuPlan's Chrysler Pacifica, measured from its rear axle."""

WIDTH = 2.297
FRONT = 4.049
BACK = 1.127
WHEELBASE = 3.089
HEIGHT = 1.777
LENGTH = FRONT + BACK
CENTRE = (FRONT - BACK) / 2
ROAD_Z = -0.33  # the vehicle frame's origin is at axle height
