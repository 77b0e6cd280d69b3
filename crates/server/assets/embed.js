import{S as c,j as a,k as b}from"./static/chunk-I5BMBCQ6.js";export{a as CasementError,b as Client,c as prepare};
