# An example for the simulator: nuPlan's cameras on the roof of a van, at a height of 2.3 m.
# Their lenses and directions are unchanged. No warp corrects a height, so this rig needs fine-tuning.
front: {position: [1.655, -0.012, 2.3], orientation: [-0.50186, 0.50943, -0.49438, 0.49417]}
back: {position: [-0.475, 0.024, 2.3], orientation: [0.50771, 0.49751, -0.49847, -0.49622]}
left: {position: [1.631, 0.120, 2.3], orientation: [0.67936, -0.21392, 0.21297, -0.66884]}
right: {position: [1.618, -0.155, 2.3], orientation: [-0.20274, 0.68267, -0.66801, 0.21592]}
