"""The 15 ImageNet-C corruptions (Hendrycks and Dietterich 2019), batched, for any torch device.

Use them through `subtype_shift.corrupt`. Each corruption takes contiguous uint8 NCHW images, which
it leaves unchanged, a source of random draws and its constants. It returns uint8, or float32 on the
same scale, which the engine clips and truncates.

Constants are cached on each device, since copying one there makes the host wait for a GPU.
"""
