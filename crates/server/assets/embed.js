import{U as c,j as a,k as b}from"./static/chunk-OBQZLP6E.js";export{a as CasementError,b as Client,c as prepare};
