"""The models that are used unless another is named. The help imports only this."""

#: Chosen for being quick on a CPU, small to download, and openly licensed.
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_MODEL = "facebook/dinov2-small"
#: In place of a model: the picture itself, made small.
PIXELS = "pixels"
