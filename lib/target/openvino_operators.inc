// From tools/targets/openvino_operators.py, on OpenVINO 2026.5.1.
"Bernoulli BitCast CausalConvWithState CumProd Det ImageDecoder LinearAttention MelWeightMatrix OptionalGetElement "
"OptionalHasElement RegexFullMatch SequenceInsert SequenceMap SplitToSequence StringConcat StringNormalizer "
"StringSplit TfIdfVectorizer "
