autocmd BufRead,BufNewFile *.rule setfiletype graft
