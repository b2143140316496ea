"""dlib's example faces: AP at IoU 0.5 after training on four photographs. Arguments: methods."""

from accuracy.bccd import score


def main(arguments):
    score("faces", "train", arguments)
