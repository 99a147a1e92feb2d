"""The models that are used unless another is named. The help imports only this."""

#: Among openly licensed models that are quick on a CPU, these erred least in
#: ``python -m benchmarks.media models``.
ENGLISH_MODEL = "intfloat/e5-small-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_MODEL = "facebook/dinov2-small"
#: In place of a model: the picture itself, made small.
PIXELS = "pixels"
