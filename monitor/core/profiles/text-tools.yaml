# The filters that start-up scripts are made of. Any file that they change, and any other program that they start,
# still needs explaining. Only other profiles' rules select this.
name: text-tools
programs: []
housekeeping:
  - name: filter
    kinds: [exec]
    targets:
      - $BIN/{awk,gawk,mawk,base64,basename,cat,cut,dirname,getopt,grep,head,readlink,realpath,sed,sort,tail,tr,uniq,wc}
