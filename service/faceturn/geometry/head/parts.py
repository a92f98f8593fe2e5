"""Which of the mesh's points are which part of the face. Left and right are the picture's."""

import numpy as np

MESH_POINTS = 468
IRIS_CENTRES = np.array([468, 473])
IRIS_RADIUS_CM = 0.58

# Each opening as its upper and its lower edge, both from the left corner to the right one.
INNER_LIPS = np.array(
    [
        [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308],
        [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308],
    ]
)
OUTER_LIPS = np.array(
    [
        [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291],
        [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291],
    ]
)
EYES = np.array(
    [
        [[33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133]],
        [
            [362, 398, 384, 385, 386, 387, 388, 466, 263],
            [362, 382, 381, 380, 374, 373, 390, 249, 263],
        ],
    ]
)
# The two rows of skin above each upper lid, without the corners.
LID_FOLDS = np.array(
    [
        [[247, 30, 29, 27, 28, 56, 190], [113, 225, 224, 223, 222, 221, 189]],
        [[414, 286, 258, 257, 259, 260, 467], [413, 441, 442, 443, 444, 445, 342]],
    ]
)
OPENINGS = (EYES[0], EYES[1], INNER_LIPS)

# The face's edge above the jaw's angles, from the left one to the right one.
HAIRLINE = [
    132,
    93,
    234,
    127,
    162,
    21,
    54,
    103,
    67,
    109,
    10,
    338,
    297,
    332,
    284,
    251,
    389,
    356,
    454,
    323,
    361,
]

# The 68 landmarks in Multi-PIE order.
JAW = [127, 234, 93, 132, 172, 136, 150, 176, 152, 400, 379, 365, 397, 361, 323, 454, 356]
BROWS = [[70, 63, 105, 66, 107], [336, 296, 334, 293, 300]]
NOSE = [[168, 197, 5, 4], [75, 97, 2, 326, 305]]
EYE_OUTLINES = [[33, 160, 158, 133, 153, 144], [362, 385, 387, 263, 373, 380]]
LIP_OUTLINES = [
    [61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181],
    [78, 82, 13, 312, 308, 317, 14, 87],
]
LANDMARKS = np.concatenate([JAW, *BROWS, *NOSE, *EYE_OUTLINES, *LIP_OUTLINES])
