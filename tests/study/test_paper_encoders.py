import numpy as np
import pytest
import torch

from faultfirst.features.encoders import load_encoder
from faultfirst.features.encoders.torch_models import from_hub


@pytest.mark.parametrize("shape", [(28, 28, 1), (32, 32, 3), (70, 40, 3)])
def test_resnet50_equals_the_plain_model(shape):
    images = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    pixels = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    plain = from_hub("ResNetModel", "microsoft/resnet-50").eval()
    with torch.no_grad():
        expected = plain(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output

    embeddings = load_encoder("resnet50", 1)(images)

    assert embeddings.shape == (3, 2048)
    np.testing.assert_allclose(embeddings, expected.flatten(1), rtol=1e-3, atol=2e-3)


def test_bert_equals_the_mean_over_each_text_on_its_own():
    texts = ["Oil rises after a long week of falling prices", "", "Gold"]
    name = "google-bert/bert-base-uncased"
    plain, tokenizer = from_hub("AutoModel", name).eval(), from_hub("AutoTokenizer", name)
    with torch.no_grad():
        states = [plain(**tokenizer(text, return_tensors="pt")).last_hidden_state for text in texts]

    embeddings = load_encoder("bert", 1)(np.array(texts))

    np.testing.assert_allclose(embeddings, [state[0].mean(0) for state in states], atol=1e-4)
