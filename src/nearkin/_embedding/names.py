"""The models that are used unless another is named. The help imports only this."""

#: Small enough for a laptop's CPU. docs/text-and-pictures.md compares others.
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
IMAGE_MODEL = "facebook/dinov2-small"
#: In place of a model: the picture itself, made small.
PIXELS = "pixels"
