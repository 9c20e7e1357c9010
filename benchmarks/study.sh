#!/usr/bin/env bash
# The Multi30k cut with Marian by hand, two jobs at a time: study.sh MULTI30K UPDATES
# The model is post-norm, the only kind that Marian's decoder gets right.
set -eu
data=$1 updates=$2
for l in de en; do
    zcat "$data/train.$l.gz" | sed -n 1,4000p >base.$l
    zcat "$data/test_2016_flickr.$l.gz" >test.$l
done
zcat "$data/train.en.gz" | sed -n 4001,16000p >mono.en
spm_train --input=base.de,base.en --model_prefix=v --model_type=bpe --vocab_size=2000 \
    --character_coverage=1 --eos_id=0 --unk_id=1 --bos_id=-1
mv v.model v.spm

train() { # NAME DATA SOURCE TARGET
    pymarian train -m "$1.npz" -t "$2.$3" "$2.$4" -v v.spm v.spm --type transformer \
        --dim-emb 128 --transformer-dim-ffn 512 --transformer-heads 4 --enc-depth 2 --dec-depth 2 \
        --tied-embeddings-all --transformer-ffn-activation relu --transformer-dropout 0.2 \
        --label-smoothing 0.1 --learn-rate 0.003 --lr-warmup 400 --lr-decay-inv-sqrt 400 \
        --optimizer-params 0.9 0.98 1e-9 --clip-norm 0 --cost-type ce-mean-words \
        --exponential-smoothing 0.005 --mini-batch-words 1000 --maxi-batch 100 --max-length 150 \
        --after "${updates}u" --shuffle-in-ram --sync-sgd --cpu-threads 1 -w 256 --seed 1 --overwrite
}
decode() { # NAME THREADS
    pymarian decode -m "$1.npz" -v v.spm v.spm -b 4 --normalize 1 --cpu-threads "$2" -w 256 \
        --mini-batch 32 --maxi-batch 100 --maxi-batch-sort src --max-length-crop --quiet-translation
}
forward() {
    train "$1" "$1" de en
    decode "$1" 1 <test.de | sacrebleu test.en -b >"$1.bleu"
}

forward base &
train backward base en de
wait $!
decode backward 2 <mono.en >mono.de
for k in 1 3; do
    for l in de en; do head -n $((k * 4000)) mono.$l | cat base.$l - >ratio$k.$l; done
done
forward ratio1 &
forward ratio3
wait $!
