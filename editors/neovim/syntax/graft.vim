if exists("b:current_syntax") | finish | endif
let b:current_syntax = "graft"

syntax match Function "\<\l\w*\ze("
syntax match Type "\<\u\w*\|\$\w\+"
syntax match Type "\v<([iu](2|4|8|16|32|64)|b?f16|f32|f64|c64|c128|f[48]e\w+)>"
syntax match Number "\v<(0x[[:xdigit:]_]+|\d[0-9_]*(\.[0-9_]*)?([eE][-+]?\d+)?)"
syntax match PreProc "@\(promote\|lossy\|changes\|finite\|structure_only\|cached\)\>"
" These are keywords only at the start of a line, so that `op` can name a variable.
syntax match Keyword "\v^\s*((extern|commutative|broadcasting|random|constant|expanding|front_axes|reads|writes|function)\s+)*(rule|pattern|fn|op|param|stage|define|trait|type|lower|test|use|include|enable|target|match|given|input|output|expect|opsets?|allow|deny)\ze\s+[^=[:space:]]"
syntax keyword Keyword where let rewrite with if else for while return assert priority
syntax keyword Operator and or not in is shared exact const
syntax keyword Constant true false none inf nan unchanged erase
syntax region String start=+\z(["']\)+ skip=+\\.+ end=+\z1+ oneline
syntax match Comment "#.*"
