"""The 15 ImageNet-C corruptions (Hendrycks and Dietterich 2019), batched, for any torch device.

Use them through `subtype_shift.corrupt`. Each corruption takes float32 NCHW images on the scale
0 to 255, a source of random draws and its constants; the engine clips and truncates the result.
"""
