"""A Hugging Face model's config in the setting `sizes`. benchmarks/model_layers.py checks it against transformers."""

import json

import pytest

from matmark.errors import SettingsError
from matmark.settings import parse_settings
from tests.support.paths import DATA, ROOT

LLAMA = json.loads((ROOT / "examples/llama-3-8b.json").read_bytes())
MIXTRAL = json.loads((DATA / "shapes/model_experts_a.json").read_bytes())
QWEN = json.loads((ROOT / "examples/qwen3-30b-a3b.json").read_bytes())
DEEPSEEK = {
    **{"model_type": "deepseek_v3", "num_hidden_layers": 61, "hidden_size": 7168, "vocab_size": 129280},
    **{"num_attention_heads": 128, "q_lora_rank": 1536, "kv_lora_rank": 512, "v_head_dim": 128},
    **{"qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "intermediate_size": 18432, "first_k_dense_replace": 3},
    **{"n_routed_experts": 256, "n_shared_experts": 1, "num_experts_per_tok": 8, "moe_intermediate_size": 2048},
}


@pytest.fixture
def read(tmp_path):
    def sizes_of(config, tokens=16, encoding="utf-8"):
        text = config if isinstance(config, str) else json.dumps(config)
        (tmp_path / "config.json").write_text(text, encoding=encoding)
        return parse_settings({"sizes": f"@{tmp_path}/config.json", "tokens": tokens}).sizes

    return sizes_of


def operations(sizes):
    return sum(2 * size.work * size.layer.repeats for size in sizes)


@pytest.mark.parametrize("name, total", [("model_dense_a.json", 125435904), ("model_experts_a.json", 41943040)])
def test_the_sample_models_add_up(name, total):
    assert operations(parse_settings({"sizes": f"@{DATA}/shapes/{name}", "tokens": 16}).sizes) == total


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_llama_3_8b(read, encoding):
    sizes = read(LLAMA, encoding=encoding)
    assert [(size.layer.name, size.layer.repeats, size.n, size.k) for size in sizes] == [
        ("q_proj", 32, 4096, 4096),
        ("k_proj", 32, 1024, 4096),
        ("v_proj", 32, 1024, 4096),
        ("o_proj", 32, 4096, 4096),
        ("gate_proj", 32, 14336, 4096),
        ("up_proj", 32, 14336, 4096),
        ("down_proj", 32, 4096, 14336),
        ("lm_head", 1, 128256, 4096),
    ]
    assert {(size.m, size.transposes) for size in sizes} == {(16, "NT")}


def test_configs_of_one_type_depth_and_width_get_names_of_their_own(read, capsys):
    """Under one name, a later call's model would replace an earlier call's."""
    llama_2 = LLAMA | {"intermediate_size": 11008, "num_key_value_heads": 32, "vocab_size": 32000}
    first, second, again = (read(config)[0].workload.name for config in (LLAMA, llama_2, LLAMA))
    assert first == again != second and first.startswith("llama-32x4096-")
    assert f"go by the name {second}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "model_type, name",
    [
        ("llama", "LLaMAForCausalLM"),
        ("gemma3_text", "Gemma3ForCausalLM"),
        ("gpt2", "GPT2LMHeadModel"),
        ("gpt_neox", "GPTNeoXForCausalLM"),
        ("qwen2_5_vl", "Qwen2_5_VLForConditionalGeneration"),
    ],
)
def test_a_types_own_class_is_known(read, model_type, name):
    config = LLAMA | {"model_type": model_type, "head_dim": 128}
    assert read(config | {"architectures": [name]}) == read(config)


@pytest.mark.parametrize(
    "tokens, calls", [(16384, [(16384, 1)]), (32768, [(16384, 2)]), (40001, [(10001, 1), (10000, 3)])]
)
def test_a_long_prompt_is_divided_where_a_matrix_would_be_too_large(read, capsys, tokens, calls):
    sizes = read(LLAMA, tokens)
    assert [(size.m, size.layer.repeats) for size in sizes if size.layer.name == "lm_head"] == calls
    assert ("lm_head: where a matrix" in capsys.readouterr().err) == (tokens > 16384)
    assert operations(sizes) == tokens * operations(read(LLAMA, 1))


@pytest.mark.parametrize(
    "config, billions",
    [
        ({"model_type": "gpt2", "n_embd": 768, "n_layer": 12, "n_inner": None, "vocab_size": 50257}, 0.1235),
        (QWEN, 30.22),
        (DEEPSEEK, 670.1),
    ],
)
def test_the_weights_are_the_published_number_less_the_embedding(read, config, billions):
    weights = sum(size.batch * size.n * size.k * size.layer.repeats for size in read(config, tokens=256))
    assert weights / 1e9 == pytest.approx(billions, rel=1e-3)


@pytest.mark.parametrize("tokens, batches", [(1, [(2, 1)]), (4, [(8, 1)]), (10, [(4, 3), (4, 2)]), (4096, [(8, 1024)])])
def test_the_tokens_are_spread_evenly_over_the_experts(read, tokens, batches):
    sizes = read(MIXTRAL, tokens)
    assert [(size.batch, size.m) for size in sizes if size.layer.name == "experts.down_proj"] == batches
    assert operations(sizes) == tokens * operations(read(MIXTRAL, 1))


def test_only_some_blocks_may_have_experts(read):
    sizes = read(QWEN | {"decoder_sparse_step": 2, "mlp_only_layers": [0, 1], "intermediate_size": 64})
    counts = {size.layer.name: size.layer.repeats for size in sizes}
    assert (counts["router"], counts["up_proj"], counts["q_proj"]) == (23, 25, 48)


def test_a_nested_language_model(read, capsys):
    text_config = {
        "model_type": "gemma3_text",
        "hidden_size": 2560,
        "intermediate_size": 10240,
        "num_hidden_layers": 34,
    }
    sizes = read({"model_type": "gemma3", "hidden_size": 1, "text_config": text_config, "vision_config": {}})
    assert [(size.n, size.k) for size in sizes[:2]] == [(8 * 256, 2560), (4 * 256, 2560)]
    notes = capsys.readouterr().err
    assert "only the language model" in notes and "head_dim 256" in notes


def short_id(value):
    return value[:30] if isinstance(value, str) else ""


@pytest.mark.parametrize(
    "config, message",
    [
        (LLAMA | {"model_type": "mamba"}, "does not know the model_type 'mamba'"),
        ({"model_type": "llava", "text_config": LLAMA | {"model_type": "new"}}, "the model_type 'new'"),
        (LLAMA | {"architectures": ["LlamaForSequenceClassification"]}, "architecture 'LlamaForSequenceClass"),
        (LLAMA | {"architectures": ["LlamaMoEForCausalLM"]}, "architecture 'LlamaMoEForCausalLM'; if its layers"),
        (LLAMA | {"vocab_size": 10**6}, "lm_head at 16 tokens: .* too large"),
        (LLAMA | {"model_type": "qwen3"}, "it gives no `head_dim`"),
        (LLAMA | {"model_type": "mistral", "num_key_value_heads": None}, "it gives no `num_key_value_heads`"),
        (LLAMA | {"num_attention_heads": 7}, "it gives no `head_dim`"),
        *[(LLAMA | {"hidden_size": value}, "`hidden_size` is") for value in (0, True, 1.5, "4096", [1], 10**30)],
        (MIXTRAL | {"num_experts_per_tok": 9}, "only 8 experts"),
        ({"hidden_size": 1}, "no `model_type`"),
        ("[1]", "not a model's config"),
        ('{"model_type":\n}', "line 2: it is not JSON"),
        ("[" * 100_000, "nested more deeply"),
    ],
    ids=short_id,
)
def test_what_is_not_known_is_refused_by_name(read, config, message):
    with pytest.raises(SettingsError, match=f"sizes: .*config.json: .*{message}"):
        read(config)


def test_the_setting_tokens(read):
    assert parse_settings({"tokens": "16,1..5+2,1"}).tokens == [1, 3, 5, 16]
    assert "without a model's config" in parse_settings({"tokens": 8, "sizes": "set:llama"}).ignored(["gemm"])[0]
    for bad in (0, "1,024", "many", 1.5):
        with pytest.raises(SettingsError, match=r"^tokens: [^\n]*$"):
            read(LLAMA, bad)
