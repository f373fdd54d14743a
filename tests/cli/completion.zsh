# Usage: zsh -f completion.zsh DIR LINE...
# Presses Tab after each LINE in an interactive zsh that has the completions in DIR, and writes the
# matches for the Nth to ./matches.N.
zmodload zsh/zpty || exit 77
cat >setup.zsh <<END
fpath=(${(q)1} \$fpath)
autoload -U compinit && compinit -u -D
compadd() {
	local -a found
	# With these options, a caller only asks which words would match.
	if [[ \${@[1,(i)(-|--)]} != *-[ADO]\ * ]]; then
		builtin compadd -O found "\$@"
		(( ! \$#found )) || print -rl -- \$found >>matches.\$presses
	fi
	builtin compadd "\$@"
}
record() {
	: >matches.\$((++presses))
	zle complete-word
	BUFFER=
	print -r "done-\$presses."
}
unsetopt auto_list
zle -N record
bindkey '^I' record
PS1='ready-''now'
END
shift
zpty shell 'TERM=vt100 zsh -f -i' || exit 77
zpty -w shell 'source ./setup.zsh'
zpty -r shell output '*ready-now*' || exit 1
for line in {1..$#}; do
	zpty -w -n shell "${@[line]}"$'\t'
	zpty -r shell output "*done-$line.*" || exit 1
done
zpty -d shell
