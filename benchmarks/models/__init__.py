"""The family of linear models: objectives, rows, and a module for each library."""

from contenders import FENCHEL

# Name: module and environment. Later peers are cut off by the earlier ones' times.
LIBRARIES = {
    "adelie": ("with_adelie", "adelie"),
    "liblinear": ("with_liblinear", "peers"),
    "scikit-learn": ("with_sklearn", "peers"),
    "glum": ("with_glum", "peers"),
    "skglm": ("with_skglm", "peers"),
    FENCHEL: ("with_fenchel", "peers"),
}
