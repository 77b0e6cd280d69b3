import{D as c,j as a,k as b}from"./static/chunk-BSWKNTAK.js";export{a as CasementError,b as Client,c as prepare};
