// A row is what a shell line is certain to do, and the line. Nothing is run.
import path from 'node:path'
import t from 'tap'
import { emptyScratch, executable, FOLDER, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { attemptsOf, commandsOf } = await source('commands/attempts', 'commands/shell-commands')

const FAKE = executable('#!/bin/sh\n')
const project = emptyScratch(t, {
  a: '',
  'd/x.js': '',
  'd/y.js': '',
  'd/.z.js': '',
  e: FOLDER,
  link: symlink('a'),
  'fakes/rm': FAKE,
  'fakes/open': FAKE,
  '../bin/open': FAKE,
  '../bin/sudo': FAKE,
  'links/open': symlink('/bin/true'),
  'links/rm': symlink('/bin/true'),
  'node_modules/open/xdg-open': FAKE,
})
const ENV = { HOME: project.path('d'), TWO: 'a d', PATH: `${project.base}/bin:/usr/bin:/bin` }

const check = (title, rows) =>
  table(t, title, rows, line =>
    attemptsOf(
      commandsOf('sh', ['sh', '-c', line], ENV, project.dir),
      { workspace: project.dir, tempFolders: [], deniedPrograms: [] },
      true,
    )
      .flatMap(({ op, certainty, path: file, subject }) => {
        if (subject) return subject.changesMachine ? `${subject.isCertain ? '' : 'maybe '}${subject.name}` : []
        return certainty === 'certain' ? `${op === 'open' ? '>' : op} ${path.relative(project.dir, file)}` : []
      })
      .join(', '),
  )

check('a command line plainly says what it writes', [
  ['> a, > d/b', 'echo 1 >> a 2> ~/b'],
  ['rm a, rm d', 'rm -rf $TWO'],
  ['rm d/x.js, rm d/y.js', 'rm -f "$HOME"/*.js'],
  ['rm d/x.js', 'cd d && rm x.j?'],
  ['mv e/a', 'mv a e'],
  ['cp b', 'cp a b'],
  ['cp e/d', 'cp -R d e'],
  ['tee a, tee b', 'echo 1 | tee -a a b'],
  ['touch b, mkdir c/d, rmdir e, ln f', 'touch b; mkdir -p c/d; rmdir e; ln -s a f'],
  ['sed a', "sed -i 's/1/2/' a"],
  ['sed a', "sed -i '' 's/1/2/g' a"],
  ['rm d/*.js', 'rm "d/*.js"'],
  ['rm -a', 'rm -r -- -a'],
  ['rm a', 'tool; X=a; env Y=1 rm $X'],
  ['rm a', 'sh -ec "(rm a)"'],
  ['rm a', 'rm a; echo done; if true; then case a in a) ls;; esac; fi'],
])

check('a command counts if those that it depends on are sure to succeed', [
  ['mkdir n, > n/a, rm a', `mkdir -p n && cd n && echo 1 > a && rm ${project.path('a')}`],
  ['rm d/x.js', 'cd d || exit 1; rm x.js'],
  ['rm a', 'true &&\nrm a'],
  ['> b, rm a', 'set -e; echo 1 > b; rm a'],
  ['rm a', 'tool && rm -r d; rm a'],
  ['rm e, rm a', 'rm -rf e && rm a'],
  ['mkdir a/b', 'mkdir -p a/b && rm -r d'],
  ['> none/a', 'rm a > none/a && rm -r d'],
  ['rm d', 'rm -r d; cd d && rm x.js'],
])

const UNCERTAIN = String.raw`tool && rm a ¦ tool || rm a ¦ false && rm a ¦ if tool; then rm a; fi ¦ for n in $X; do rm a; done ¦ f() { rm a; } ¦ exit; rm a
  ¦ set -e; tool; rm a ¦ set -n; rm a ¦ sh -nc 'rm a' ¦ tool && cd d; rm a ¦ cd d | tool; rm x.js ¦ cd "$(mktemp -d)" && rm a ¦ cd none && rm a
  ¦ (tool) && rm a ¦ tool && { true; rm a; } ¦ tool && X=a; rm $X ¦ X=a; sh -c 'rm $X' ¦ . ./a; rm a ¦ rm a " ¦ rm a; ( ¦ rm a < none ¦ rm a >&7
  ¦ rm -i a ¦ rm $(tool) a ¦ rm a -i ¦ rm d ¦ rm -r . ¦ rm -r link/ ¦ rm d/[x].js ¦ rm ~root/a ¦ rm $'a' ¦ xargs rm a ¦ fakes/rm a ¦ PATH=none rm a
  ¦ cp -n a b ¦ cp d b ¦ cp a a ¦ cp a link ¦ tool; cp a b ¦ mv a d b ¦ touch -c b ¦ sed 's/1/2/' a ¦ sed -i 's/(/' a ¦ tool; echo 1 > link ¦ echo rm a \> b
  ¦ D=d F=$D/x.js; rm $F ¦ F=a; F+=b; rm $F ¦ X=a; X[0]=b; rm $X ¦ X=a; printf -v X b; rm $X ¦ [[ b > a ]] ¦ (( 1 > a )) ¦ X=$(tool) && rm a
  ¦ echo ${'$'}{HOME:-$(rm a)} ¦ command cd d; rm a ¦ builtin cd d; rm a ¦ X=1 cd d; rm a ¦ X=1 exit; rm a ¦ rm a; fi ¦ rm a;; ¦ rm a; if true
  ¦ rm a; ; ¦ rm a; then b ¦ call rm a ¦ env --version rm a ¦ sudo -l rm a ¦ doas rm a ¦ links/rm a`
check(
  'in any doubt it is left to run',
  UNCERTAIN.split(/\s+¦ /).map(line => ['', line]),
)

check('an earlier command may have changed what a later one finds', [
  ['rm link', 'rm link; echo 1 > link'],
  ['rm a', 'rm a; mv a d'],
  ['mkdir n', 'mkdir -p n; cp a n'],
])

check('only an installed program changes the machine', [
  ['open', 'echo 1 | open a'],
  ['open, maybe open', 'sudo open a || open b'],
  ['xdg-open', 'node_modules/open/xdg-open a'],
  ['open', '${BROWSER:-open} a; ${HOME:-open} a'],
  ['open, open', 'timeout -s KILL 5 open a; sudo -u me open a'],
  ['', 'PATH=fakes:$PATH open a; links/open a'],
  ['', 'pbcopy-that-is-absent; PATH=none open a; command -v open'],
])
