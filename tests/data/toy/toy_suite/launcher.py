from matmark.kernels.program import beside, build


def bind_scale(backend, length, x, y):
    return build(backend, beside(__file__, "scale.cl"), x.dtype).bind("scale", (length // 64,), (64,), x, y)
